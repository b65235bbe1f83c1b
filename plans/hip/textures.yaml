name: hip-textures
description: Texture and surface objects.

params:
  float1: {x: 32, f: float}
  kernels: |
    #include <hip/hip_runtime.h>
    extern "C" __global__ void sample(float* out, hipTextureObject_t texture, float shift) {
      out[threadIdx.x] = tex2D<float>(texture, threadIdx.x + 0.5f + shift, 0.5f);
    }
    extern "C" __global__ void number(hipSurfaceObject_t surface) {
      surf2Dwrite(float(threadIdx.x), surface, threadIdx.x * sizeof(float), 0);
    }

tests:
  - name: a-texture-keeps-its-array-sampling-and-view
    steps:
      - {hip.malloc_array: {format: $float1, width: 16, height: 8}, as: array}
      - hip.create_texture_object:
          resource: {res_type: array, res: $array}
          sampling: {address_mode: [mirror, border], filter_mode: linear, normalized_coords: true}
          view: {format: float1, width: 16, height: 8}
        as: texture
      - {hip.get_texture_object_resource_desc: $texture, as: resource}
      - assert: resource.res_type == 'array' and resource.res == array
      - {hip.get_texture_object_texture_desc: $texture, as: sampling}
      - assert: sampling.address_mode[:2] == ['mirror', 'border']
      - assert: sampling.filter_mode == 'linear' and sampling.normalized_coords
      - {hip.get_texture_object_resource_view_desc: $texture, as: view}
      - assert: view.format == 'float1' and view.width == 16 and view.height == 8
      - hip.destroy_texture_object: $texture

  - name: a-texture-keeps-them-in-the-drivers-style
    steps:
      - {hip.array_create: {descriptor: {width: 16, height: 8}}, as: array}
      - hip.tex_object_create:
          resource: {res_type: array, res: $array}
          sampling: {address_mode: [mirror, border], filter_mode: linear, flags: normalized_coordinates}
          view: {format: float_1x32, width: 16, height: 8}
        as: texture
      - {hip.tex_object_get_resource_desc: $texture, as: resource}
      - assert: resource.res_type == 'array' and resource.res == array
      - {hip.tex_object_get_texture_desc: $texture, as: sampling}
      - assert: sampling.address_mode[:2] == ['mirror', 'border']
      - assert: sampling.filter_mode == 'linear' and has_flag(sampling.flags, 'normalized_coordinates')
      - {hip.tex_object_get_resource_view_desc: $texture, as: view}
      - assert: view.format == 'float_1x32' and view.width == 16 and view.height == 8
      - hip.tex_object_destroy: $texture

  - name: a-texture-over-linear-memory
    steps:
      - {hip.malloc: 4KiB, as: buffer}
      - hip.create_texture_object:
          resource: {res_type: linear, res: {dev_ptr: $buffer, desc: $float1}}
        as: texture
      - {hip.get_texture_object_resource_desc: $texture, as: found}
      - assert: found.res_type == 'linear' and found.res.dev_ptr.address == buffer.address
      - assert: found.res.size_in_bytes == 4KiB and found.res.desc.x == 32

  - name: a-texture-over-pitched-memory
    steps:
      - {hip.malloc_pitch: {width: 400, height: 8}, as: rows}
      - hip.tex_object_create:
          resource:
            res_type: pitch_2d
            res: {dev_ptr: $rows.buffer, width: 100, height: 8, pitch_in_bytes: $rows.pitch}
        as: texture
      - {hip.tex_object_get_resource_desc: $texture, as: found}
      - assert: found.res_type == 'pitch_2d' and found.res.dev_ptr.address == rows.buffer.address
      - assert: "[found.res.width, found.res.height, found.res.pitch_in_bytes] == [100, 8, rows.pitch]"

  - name: a-destroyed-texture-lets-its-memory-go
    matrix: {style: [runtime, driver]}
    exclusive: true  # The count is the whole GPU's.
    steps:
      - {hip.malloc: 32MiB, as: buffer}
      - hip.create_texture_object:
          resource: {res_type: linear, res: {dev_ptr: $buffer, desc: $float1, size_in_bytes: 4KiB}}
        as: texture
      - {hip.mem_get_info: , as: held}
      - {hip.destroy_texture_object: $texture, if: style == 'runtime'}
      - {hip.tex_object_destroy: $texture, if: style == 'driver'}
      - hip.free: $buffer
      - {hip.mem_get_info: , as: freed}
      - assert: freed.free - held.free >= 32MiB

  - name: a-surface-is-made-over-an-array
    steps:
      - hip.malloc_array: {format: $float1, width: 16, height: 8, flags: surface_load_store}
        as: array
      - {hip.create_surface_object: {resource: {res: $array}}, expect_status: success, as: surface}
      - {hip.destroy_surface_object: $surface, expect_status: success}

  - name: a-kernel-samples-a-texture
    description: The row is 1, 2, 3, 4. Each thread reads `shift` texels right of its own.
    skip: &needs_image_instructions
      if: machine.backend == 'emulated'
      reason: the emulator cannot run image instructions
    include:
      - {address: clamp, filter: point, shift: 2.0, wanted: [3, 4, 4, 4]}
      - {address: border, filter: point, shift: 2.0, wanted: [3, 4, 0, 0]}
      - {address: clamp, filter: linear, shift: 0.5, wanted: [1.5, 2.5, 3.5, 4]}
    steps:
      - {hip.malloc: 16, as: row}
      - buffer.fill: {buffer: $row, ramp: {start: 1, step: 1}}
      - {hip.malloc_array: {format: $float1, width: 4, height: 1}, as: array}
      - hip.memcpy_2d_to_array: {dst: $array, src: $row, width: 16, height: 1}
      - hip.create_texture_object:
          resource: {res: $array}
          sampling: {address_mode: [$address, $address], filter_mode: $filter}
        as: texture
      - kernel.run:
          {source: $kernels, name: sample, grid: 1, block: 4, args: [$row, $texture, $shift]}
      - hip.device_synchronize:
      - repeat:
          for: i
          in: $range(4)
          steps:
            - buffer.expect: {buffer: "$row.slice(4 * i, 4)", value: "$wanted[i]"}

  - name: a-kernel-writes-a-surface
    skip: *needs_image_instructions
    steps:
      - hip.malloc_array: {format: $float1, width: 16, height: 1, flags: surface_load_store}
        as: array
      - {hip.create_surface_object: {resource: {res: $array}}, as: surface}
      - kernel.run: {source: $kernels, name: number, grid: 1, block: 16, args: [$surface]}
      - {hip.host_malloc: 64, as: row}
      - buffer.fill: {buffer: $row, byte: 0xee}
      - hip.memcpy_2d_from_array: {dst: $row, src: $array, width: 64, height: 1}
      - buffer.expect: {buffer: $row, ramp: {start: 0, step: 1}}

  - name: refusals
    let: {refused: [hipErrorInvalidValue, hipErrorInvalidHandle]}
    steps:
      - {hip.malloc: 4KiB, as: buffer}
      - let: {linear: {res_type: linear, res: {dev_ptr: $buffer, desc: $float1}}}
      - {hip.create_texture_object: {resource: {res: null}}, expect_status: $refused}
      - {hip.tex_object_create: {resource: {res: null}}, expect_status: $refused}
      - {hip.create_surface_object: {resource: {res: null}}, expect_status: $refused}
      - {hip.create_texture_object: {resource: $linear, texture: null}, expect_status: $refused}
      - hip.create_texture_object:
          resource: {res_type: linear, res: {dev_ptr: "$buffer.slice(4, 64)", desc: $float1}}
        expect_status: $refused
        label: a misaligned address
      - {hip.create_surface_object: {resource: $linear}, expect_status: $refused}
      - {hip.get_texture_object_resource_desc: null, expect_status: $refused}
      - {hip.get_texture_object_texture_desc: null, expect_status: $refused}
      - {hip.get_texture_object_resource_view_desc: null, expect_status: $refused}
      - {hip.tex_object_get_resource_desc: null, expect_status: $refused}
      - {hip.tex_object_get_texture_desc: null, expect_status: $refused}
      - {hip.tex_object_get_resource_view_desc: null, expect_status: $refused}
